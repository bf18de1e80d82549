import base64
import io
import random

import pytest
from django.core.exceptions import ValidationError
from PIL import Image, ImageStat

from agents.isolation.images import FILE_BYTES, attach
from jobs.files.workspace import Workspace
from jobs.models import Run
from tests.harness.mcp_server import PNG
from tests.harness.model import say, use

TURNED_RIGHT = {0x0112: 6}  # EXIF's orientation


def photo():
    """Noise, which compresses badly, taken with the camera on its side."""
    picture = Image.frombytes("RGB", (2400, 1600), random.Random(0).randbytes(2400 * 1600 * 3))
    (exif := Image.Exif()).update(TURNED_RIGHT)
    picture.save(file := io.BytesIO(), "JPEG", quality=97, exif=exif)
    return file.getvalue()


def test_a_phones_photo_reaches_the_model_upright_and_scaled_down(api, model):
    chat, seen, content = api.chat(), say("Seen."), photo()
    assert len(content) > 4_000_000
    api.upload(chat, "photo.jpg", content)
    api.ended(
        api.say(chat, model.script(use("read_file", path="photo.jpg"), seen), attachments=["photo.jpg"])
    )
    contents = [each["content"] for each in seen.requests[0].messages if isinstance(each["content"], list)]
    attached, read = (base64.b64decode(each[-1]["image_url"]["url"].partition(",")[2]) for each in contents)
    width, height = Image.open(io.BytesIO(attached)).size
    assert (attached == read, len(attached) <= FILE_BYTES, round(height / width, 1)) == (True, True, 1.5)


def png(mode, size, noisy_rows):
    picture = Image.new(mode, size)
    noise = random.Random(0).randbytes(len(picture.tobytes()) // size[1] * noisy_rows)
    picture.paste(Image.frombytes(mode, (size[0], noisy_rows), noise))
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def shown(content):
    assert len(content) > FILE_BYTES
    (files := Workspace(Run().pk)).write("image", content)
    ((image,), _) = attach(["image"], files)
    return Image.open(io.BytesIO(base64.b64decode(image["data"])))


def test_a_long_screenshot_keeps_its_width_deep_greys_their_shade_and_a_torn_photo_what_is_left():
    assert shown(png("RGB", (1080, 7500), 400)).width > 700
    assert 110 < ImageStat.Stat(shown(png("I;16", (900, 900), 900))).mean[0] < 145
    assert shown(photo()[:-200]).width > 500


def test_a_large_image_that_is_damaged_is_refused_by_name():
    (files := Workspace(Run().pk)).write("torn.png", PNG[:20] + bytes(FILE_BYTES))
    with pytest.raises(ValidationError, match=r"The image torn\.png is damaged"):
        attach(["torn.png"], files)


def test_images_that_leave_no_room_are_left_out_and_the_model_is_told(api, model):
    agent = api.post("agents/", name=f"a{Run().pk.hex}", context_tokens=4000, tools=[])["name"]
    chat, seen = api.post("conversations/", agent=agent)["id"], say("Seen.")
    api.upload(chat, "a.png", PNG)
    api.ended(api.say(chat, model.script(seen), attachments=["a.png"] * 5))
    assert "5 image(s) left out" in seen.requests[0].texts("user")[0]
