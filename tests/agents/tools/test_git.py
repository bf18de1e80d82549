"""A git repository as a service, against `git http-backend` and in the real sandbox."""

import asyncio
import random
import shutil
import ssl
import subprocess
from datetime import timedelta

import psutil
import pytest
from aiohttp import web
from django.contrib.auth.models import Permission
from django.core.exceptions import ValidationError
from django.utils import timezone

from agents.catalog import NoEffect
from agents.conversations import questions, retries, turns
from agents.models import Agent, Conversation, Message, Question
from agents.proposals import actions
from agents.rehearsals.job import rehearse
from agents.services.git import diffs, snapshots
from agents.services.git.forges import forge_of
from agents.services.git.mirror import Mirror
from agents.services.git.tools import _branch_name
from jobs.conf import conf
from jobs.files.workspace import Workspace
from jobs.models import Run, Service, Task
from jobs.runs.exposure import mark_of
from jobs.starting import run_now
from project.upkeep.archive import is_left_out
from tests.harness.forge import PLAIN, TOKEN, Forge
from tests.harness.model import use
from tests.harness.services import program
from tests.harness.waiting import until

PULLS = "/pulls", "/merge_requests"
CHECKOUT = use("git__shop__checkout")
FIX = use("write_file", path="shop/tax.py", content="RATE = 0.19\n")


def push(branch="fix", message="Raise the rate\n\nThe law has changed."):
    return use("git__shop__push", branch=branch, message=message)


@pytest.fixture
def forge(tmp_path):
    with Forge(tmp_path / "forge") as forge:
        forge.commit({"tax.py": "RATE = 0.16\n", "README": "A shop\n", ".gitignore": "*.log\n"})
        yield forge


@pytest.fixture
def service(forge, transactional_db):
    service = Service(name="shop", kind="git", base_url=forge.address, everyone=True)
    service.secrets = {"token": TOKEN}
    service.save()
    yield service
    for folder in ("mirrors", "snapshots"):
        shutil.rmtree(conf.home / folder / str(service.pk), ignore_errors=True)


class Nights:
    """The runs of one task, which keeps its workspace."""

    def __init__(self, user, scripted, work):
        self.scripted, self.work = scripted, work
        tools = ["*", "git__shop__checkout", "git__shop__push"]
        self.agent = Agent.objects.create(owner=user, name="a", tools=tools)
        self.task = Task.objects.create(
            owner=user, name="night", kind="agent", input={"agent": "a", "prompt": "Go"}, keep_workspace=True
        )
        self.files = Workspace(self.task.pk)
        self.folder = self.files.root / "shop"

    def __call__(self, *steps, **options):
        input = {"agent": "a", "prompt": self.scripted.script(*steps)}
        return self.work(run_now(self.task, input, **options))

    def shell(self, command):
        """Stands for a command of the model's."""
        line = ["sh", "-ec", command]
        return subprocess.check_output(line, cwd=self.folder, env=PLAIN, text=True).strip()

    def proposal(self, command="echo 'RATE = 0.19' > tax.py", **arguments):
        self(CHECKOUT)
        self.shell(command)
        run = self(push(**arguments))
        assert run.questions.exists(), told(run)
        return run.questions.get()

    def approve(self, proposal):
        questions.answer(proposal, "plain", approve=True)
        proposal.refresh_from_db()
        return self.work(proposal.action)

    def retry(self, action):
        return self.work(retries.retry(action, self.task.owner))

    def grant(self):
        self.agent.grants = [{"tool": "git__shop__push", "at_most": 5}]
        self.agent.save()


@pytest.fixture
def night(user, scripted, work, service):
    program("bwrap")
    return Nights(user, scripted, work)


def told(run):
    return Message.objects.filter(run=run, role="tool").latest("pk").text


def configure(service, **settings):
    service.settings = settings
    service.save()


def answering(status, **options):
    async def answer(http, usual):
        return web.Response(status=status, **options)

    return answer


async def losing_the_answer(http, usual):
    answer = await usual(http)
    if http.method == "POST":
        http.transport.abort()
    return answer


def test_exactly_the_diff_that_was_shown_is_pushed(night, forge):
    later = use("write_file", path="shop/tax.py", content="RATE = 'later'\n")
    proposal = night(CHECKOUT, FIX, push(), later).questions.get()
    assert (proposal.preview["kind"], proposal.preview["title"]) == (
        "diff",
        "Push a branch to shop: Raise the rate",
    )
    assert "-RATE = 0.16\n+RATE = 0.19\n" in proposal.text
    assert forge.branches == ["main"]
    night.files.delete()
    forge.commit({"README": "A good shop\n"})
    assert night.approve(proposal).status == "succeeded"
    assert forge.git("diff", "--abbrev=12", "fix^", "fix") == proposal.preview["body"].strip()
    assert (
        forge.git("log", "-1", "--format=%an %B", "fix") == "Nightcrew Raise the rate\n\nThe law has changed."
    )
    assert forge.git("show", "main:tax.py") == "RATE = 0.16"


def test_a_person_can_correct_the_branch_and_the_message_and_the_same_files_are_pushed(night, forge):
    proposal = night.proposal()
    night.shell("echo later > tax.py")
    with pytest.raises(ValidationError, match="Nothing is pushed to main"):
        questions.answer(proposal, "plain", approve=True, arguments={"branch": "main", "message": "Mine"})
    questions.answer(proposal, "plain", approve=True, arguments={"branch": "tax/19", "message": "Mine"})
    assert night.work(Run.objects.get(kind="action")).status == "succeeded"
    assert forge.branches == ["main", "tax/19"]
    assert forge.git("log", "-1", "--format=%s", "tax/19") == "Mine"
    assert forge.git("show", "tax/19:tax.py") == "RATE = 0.19"


def test_with_no_sandbox_a_checkout_needs_the_right_to_run_on_the_host(night, forge, user):
    conf.sandbox = "none"
    assert "run_on_host" in told(night(CHECKOUT))
    user.user_permissions.add(Permission.objects.get(codename="run_on_host"))
    assert night.approve(night.proposal()).status == "succeeded"


def test_a_checkout_has_history_an_author_and_no_token(night):
    run = night(CHECKOUT)
    assert (
        night.shell("git commit -q --allow-empty -m More; git log --format='%an %s'")
        == "Nightcrew More\nKim Begin"
    )
    assert not any(TOKEN.encode() in each.read_bytes() for each in conf.home.glob("[mw]*/**/config"))
    assert [each.name for each in night.files.root.iterdir()] == ["shop"]
    assert mark_of(run.pk)["by"] == mark_of(night.files.id)["by"] == "the service shop"


def test_a_trusted_repository_exposes_nothing(night):
    Service.objects.update(trusted=True)
    run = night(CHECKOUT, FIX, push())
    assert (run.questions.count(), mark_of(run.pk, night.files.id)) == (1, None)


def test_the_models_commits_are_pushed_as_one_with_no_history_and_no_ignored_file(night, forge):
    command = """git checkout -qb mine; echo hunter2 > key; git add key; git commit -qm Key; git rm -q key
        echo a > a; git add a; git commit -qm A; echo b > b; echo c > c.log; rm README"""
    night.approve(night.proposal(command))
    assert forge.git("rev-list", "--count", "main..fix") == "1"
    assert forge.git("ls-tree", "--name-only", "fix").split() == [".gitignore", "a", "b", "tax.py"]
    assert "hunter2" not in forge.git("log", "-p", "--all")
    assert night.shell("git status --short") == "D README\n?? b"


def test_odd_changes_are_shown_as_they_are(night, forge):
    forge.commit({".gitattributes": "*.py -diff\n"})
    command = r"""echo 'RATE = 9' > tax.py; echo '* binary' >> .gitattributes; chmod +x README
        printf 'a\0b' > logo.png; ln -s /etc/hostname link; echo x > 'ü "q"'
        git init -q lib; git -C lib -c user.name=a -c user.email=a@b commit -q --allow-empty -m Lib"""
    proposal = night.proposal(command)
    for shown in ("+RATE = 9", "new mode 100755", "+/etc/hostname", "+Subproject commit", "7 files, +5 -1"):
        assert shown in proposal.text
    assert [each.rpartition(": ")[2] for each in proposal.preview["warnings"]] == [
        "link.",
        "lib.",
        "logo.png (3 bytes).",
    ]


def test_a_long_change_cannot_push_a_short_one_out_of_sight(night, monkeypatch):
    monkeypatch.setattr(diffs, "MAX_SHOWN", 2_000)
    night.grant()
    proposal = night.proposal("seq 1000 > a.lock; echo 'RATE = 9' > tax.py")
    assert "+RATE = 9" in proposal.text
    assert "[Not shown: 1,000 lines added and 0 removed.]" in proposal.text
    assert proposal.preview["warnings"][0].endswith("left out below: a.lock.")


def test_nothing_of_a_checkouts_own_is_run_or_followed_on_the_host(night, forge, tmp_path):
    outside = tmp_path / "outside"
    command = f"""echo 'RATE = 9' > tax.py; echo '* filter=x diff=x' > .git/info/attributes
        printf '#!/bin/sh\\ntouch {outside} /workspace/ran\\n' > .git/x; chmod +x .git/x; mkdir -p .git/hooks
        for h in pre-push pre-commit post-index-change reference-transaction; do cp .git/x .git/hooks/$h; done
        for k in core.fsmonitor filter.x.clean diff.x.textconv diff.external; do git config $k .git/x; done
        git config remote.origin.pushurl {tmp_path}; git config core.worktree {forge.work}"""
    night.approve(night.proposal(command))
    assert forge.git("show", "fix:tax.py") == "RATE = 9"
    assert not outside.exists()
    assert not (night.files.root / "ran").exists()


def test_a_folder_that_is_a_link_to_the_hosts_files_is_not_followed(night, forge, tmp_path):
    night(CHECKOUT)
    night.shell("echo 'RATE = 9' > tax.py")
    night.folder.rename(tmp_path / "elsewhere")
    night.folder.symlink_to(tmp_path / "elsewhere")
    assert "There is no checkout in shop" in told(night(push()))


def test_a_grant_covers_a_push_unless_it_changes_ci(night, forge):
    night.grant()
    assert "is on the new branch fix" in told(night(CHECKOUT, FIX, push()))
    run = night(use("write_file", path="shop/.github/workflows/a.yml", content="on: push\n"), push("ci"))
    assert run.questions.get().text.startswith("It changes CI's configuration")
    assert forge.branches == ["fix", "main"]


@pytest.mark.parametrize(
    ("path", "is_ci"),
    [
        *(
            (each, True)
            for each in (".gitlab-ci.yml", "a/Jenkinsfile", ".GitHub/Workflows/a", ".github", "ops/a.sh")
        ),
        *(
            (each, True)
            for each in (".woodpecker/a.yaml", ".forgejo/workflows/a\n.yml", ".circleci/config.yml")
        ),
        *(
            (each, False)
            for each in ("tax.py", ".github/FUNDING.yml", "docs/ci.md", "shops/a.sh", "transaction.yml")
        ),
    ],
)
def test_which_files_are_cis(path, is_ci):
    assert bool(diffs._in_ci([diffs.File(path, "100644", "1", False)], ["ops/"])) == is_ci


@pytest.mark.parametrize(
    "name", ["-f", "+a", "a:main", "a..b", "refs/heads/main", "HEAD", "a.lock", "a b", "a\n", "a/"]
)
def test_a_branch_has_a_plain_name(name):
    with pytest.raises(ValueError, match="plain name"):
        _branch_name(name)


def test_a_push_that_cannot_be_made_is_not_proposed(night, forge):
    forge.git("branch", "old")
    forge.git("tag", "v1")
    run = night(push(), CHECKOUT, push(), FIX, push("Main"), push("old"), push("v1"))
    errors = [each.text for each in Message.objects.filter(run=run, text__startswith="Error").order_by("pk")]
    causes = [
        "no checkout in shop",
        "Nothing has changed",
        "Nothing is pushed to Main",
        "old already",
        "v1 already",
    ]
    assert [cause in error for cause, error in zip(causes, errors, strict=True)] == [True] * 5
    assert not run.questions.exists()


@pytest.mark.parametrize("moment", ["/info/refs", "/git-receive-pack"])
def test_a_branch_that_someone_makes_meanwhile_is_not_moved(night, forge, moment):
    async def racing(http, usual):
        if "receive-pack" in http.path_qs:
            forge.git("branch", "--force", "fix", "main")
        return await usual(http)

    proposal, forge.instead[moment] = night.proposal(), racing
    action = night.approve(proposal)
    assert "refused the push" in action.error["message"]
    assert actions.can_be_retried(action)
    assert forge.git("rev-parse", "fix") == forge.git("rev-parse", "main")


def test_history_that_the_server_has_dropped_is_not_pushed_back(night, forge):
    proposal = night.proposal()
    forge.commit({"README": "Cleaned\n"}, "Begin", "--amend")
    assert "no longer on the branch main" in night.approve(proposal).error["message"]
    assert forge.branches == ["main"]


def test_a_push_whose_answer_is_lost_is_looked_for(night, forge):
    proposal, forge.instead["/git-receive-pack"] = night.proposal(), losing_the_answer
    assert night.approve(proposal).status == "succeeded"
    assert forge.seen.count("POST /quay/shop.git/git-receive-pack") == 1


@pytest.mark.parametrize(("status", "outcome"), [(502, "lost"), (403, "tool"), (503, "waiting")])
def test_what_becomes_of_a_push_that_the_server_does_not_take(night, forge, status, outcome):
    proposal, forge.instead["/git-receive-pack"] = night.proposal(), answering(status)
    action = night.approve(proposal)
    assert (action.error["code"] if action.error else action.status) == outcome
    assert actions.may_have_acted(action) == (outcome == "lost")


def test_a_push_waits_if_the_server_fails_before_anything_is_sent(night, forge):
    async def failing(http, usual):
        return web.Response(status=502) if "receive-pack" in http.path_qs else await usual(http)

    proposal, forge.instead["/info/refs"] = night.proposal(), failing
    assert night.approve(proposal).status == "waiting"


def test_a_large_file_is_pushed_whole_and_a_hooks_refusal_is_quoted(night, forge):
    night(CHECKOUT)
    night.files.write("shop/data", random.Random(1).randbytes(6_000_000))
    proposal = night(push()).questions.get()
    assert "data (6,000,000 bytes)" in proposal.text
    (hook := forge.bare / "hooks/pre-receive").write_text("#!/bin/sh\necho Not on Fridays; exit 1\n")
    hook.chmod(0o755)
    action = night.approve(proposal)
    assert "Not on Fridays" in action.error["message"]
    hook.unlink()
    assert night.retry(action).status == "succeeded"
    assert forge.git("rev-parse", "fix:data") == night.shell("git hash-object data")


def test_the_same_change_on_a_later_night_is_not_proposed_twice(night):
    night.proposal()
    night(CHECKOUT, push())
    assert Question.objects.count() == 1


def test_a_push_in_a_chat_is_the_one_that_was_approved(night, forge, user):
    chat = Conversation.objects.create(owner=user, agent=night.agent, is_chat=True)
    turns.say(chat, night.scripted.script(CHECKOUT, FIX, push()))
    run = night.work(Run.objects.get())
    question = run.questions.get(kind="approval")
    question.conversation.files.write("shop/tax.py", b"RATE = 'later'\n")
    questions.answer(question, "plain", approve=True)
    assert night.work(run).status == "succeeded"
    assert forge.git("show", "fix:tax.py") == "RATE = 0.19"


@pytest.mark.parametrize("name", ["github", "gitlab", "gitea"])
def test_a_retry_opens_only_the_pull_request_and_only_once(night, forge, service, name):
    configure(service, forge=name)
    proposal = night.proposal(message="Raise the rate\n\nWhy.\n/merge")
    forge.instead = dict.fromkeys(PULLS, answering(403))
    action = night.approve(proposal)
    assert "is on the new branch fix of shop. Its pull request was not opened" in action.error["message"]
    forge.instead = dict.fromkeys(PULLS, losing_the_answer)
    action = night.retry(action)
    assert action.status == "waiting"
    Run.objects.filter(pk=action.pk).update(status="queued")
    assert night.work(action).result["text"].endswith(f"{forge.url}/pulls/1")
    text = "Why.\n\\/merge" if name == "gitlab" else "Why.\n/merge"
    assert forge.pulls == [{"branch": "fix", "into": "main", "title": "Raise the rate", "text": text}]
    assert forge.seen.count("POST /quay/shop.git/git-receive-pack") == 1


@pytest.mark.parametrize(
    ("address", "settings", "api"),
    [
        ("https://github.com/a/b", {}, "https://api.github.com/repos/a/b"),
        ("https://git.example/a/b.git", {"forge": "github"}, "https://git.example/api/v3/repos/a/b"),
        ("https://gitlab.com/a/b/c.git/", {}, "https://gitlab.com/api/v4/projects/a%2Fb%2Fc"),
        ("https://x.example/git/a/b.git", {"forge": "gitea"}, "https://x.example/git/api/v1/repos/a/b"),
        (
            "https://x.example/g/a/b",
            {"forge": "gitlab", "api_url": "https://x.example/g/api/v4/"},
            "https://x.example/g/api/v4/projects/a%2Fb",
        ),
    ],
)
def test_where_a_forges_api_is(address, settings, api):
    forge = forge_of(Service(kind="git", base_url=address, settings=settings))
    assert f"{forge.api}/{forge.repository}" == api


def test_a_change_is_meant_for_the_branch_that_was_checked_out(night, forge, service):
    configure(service, forge="github")
    forge.git("branch", "release/1")
    forge.commit({"README": "Version 2\n"})
    night.grant()
    night(use("git__shop__checkout", ref="release/1"), FIX, push())
    assert (forge.pulls[0]["into"], forge.git("show", "fix:README")) == ("release/1", "A shop")


def test_a_tag_or_a_commit_can_be_checked_out(night, forge):
    first = forge.git("rev-parse", "main")
    second = forge.commit({"README": "2\n"})
    forge.git("tag", "--annotate", "--message", "Two", "v2")
    forge.commit({"README": "3\n"})
    for ref, commit in (("v2", second), (first[:8], first)):
        night(use("git__shop__checkout", ref=ref))
        assert night.shell("git rev-parse HEAD") == commit
    assert "no branch, tag or commit --all" in told(night(use("git__shop__checkout", ref="--all")))


def test_a_second_checkout_fetches_what_is_new_and_carries_work_over(night, forge):
    forge.commit({"big": random.Random(1).randbytes(200_000)})
    night(CHECKOUT, FIX)
    latest, forge.sent_bytes = forge.commit({"README": "News\n"}), 0
    assert "M tax.py" in told(night(CHECKOUT))
    assert night.shell("git rev-parse HEAD; cat tax.py") == f"{latest}\nRATE = 0.19"
    assert forge.sent_bytes < 10_000


def test_work_that_cannot_be_carried_over_is_kept_on_a_branch(night, forge):
    night(CHECKOUT)
    night.shell("echo a > a; git add a; git commit -qm A; echo mine > tax.py; echo b > b; echo c > c.log")
    forge.commit({"tax.py": "theirs\n"})
    report = told(night(CHECKOUT))
    kept = night.shell("git branch --list --format='%(refname:short)' 'kept-*'")
    assert f"local branch {kept}." in report
    assert night.shell(f"git show {kept}:a {kept}:b {kept}:tax.py; cat tax.py c.log").split() == [
        "a",
        "b",
        "mine",
        "theirs",
        "c",
    ]


def test_a_folder_of_other_files_is_left_alone(night):
    assert "is not a checkout" in told(night(FIX, CHECKOUT))
    assert [each.name for each in night.folder.iterdir()] == ["tax.py"]


@pytest.mark.parametrize(
    "content",
    [bytes(3_000_000), bytes(999_000), random.Random(1).randbytes(3_000_000)],
    ids=["file", "files", "history"],
)
def test_a_repository_must_fit_in_the_workspace(night, forge, content):
    forge.commit({"big": content})
    conf.workspace_bytes = 1_000_000
    assert " 1 MB" in told(night(CHECKOUT))
    assert night.files.files() == []


def test_a_dry_run_checks_out_and_pushes_nothing(night, forge, service):
    night.grant()
    assert "dry run" in told(night(CHECKOUT, FIX, push(), dry_run=True))
    assert forge.branches == ["main"]
    assert not night.folder.exists()
    assert not (conf.home / "snapshots" / str(service.pk)).exists()


def test_a_rehearsal_gets_the_files_that_the_rehearsed_run_got(night, forge):
    night(CHECKOUT)
    night.files.delete()
    forge.commit({"tax.py": "RATE = 0.19\n"})
    prompt = night.scripted.script(CHECKOUT, use("read_file", path="shop/tax.py"))
    rehearsal = night.work(rehearse(night.task, {"prompt": prompt}))
    assert "RATE = 0.16" in told(night.work(rehearsal.children.get()))


def test_a_push_is_proposed_while_the_server_is_down(night, forge):
    night(CHECKOUT, FIX)
    forge.instead["/info/refs"] = answering(503)
    assert night(push()).questions.count() == 1


def test_a_proposal_outlives_the_mirror_and_keeps_its_snapshot_until_it_is_over(night, service):
    proposal, tomorrow = night.proposal(), timezone.now() + timedelta(days=1)
    assert (is_left_out("mirrors"), is_left_out("snapshots")) == (True, False)
    shutil.rmtree(Mirror(service).path.parent)
    snapshots.prune(tomorrow)
    assert night.approve(proposal).status == "succeeded"
    snapshots.prune(tomorrow)
    assert not list(conf.home.glob(f"snapshots/{service.pk}/*"))


def test_a_failed_action_keeps_its_snapshot_and_a_lost_snapshot_is_named(night, forge, service):
    proposal, forge.instead["/git-receive-pack"] = night.proposal(), answering(403)
    action = night.approve(proposal)
    snapshots.prune(timezone.now() + timedelta(days=1))
    (stored,) = conf.home.glob(f"snapshots/{service.pk}/*")
    stored.unlink()
    assert "no longer kept" in night.retry(action).error["message"]


def test_the_mirror_is_shared_by_fetches_at_once_and_goes_with_its_service(forge, service):
    async def together():
        return await asyncio.gather(*(Mirror(service).update(60) for _ in range(4)))

    asyncio.run(together())
    mirror = Mirror(service)
    (mirror.path / "refs/heads/main.lock").touch()
    latest = forge.commit({"README": "News\n"})
    assert [each.branches for each in asyncio.run(together())] == [{"main": latest}] * 4
    Service.objects.all().delete()
    assert not mirror.path.parent.exists()


def test_git_never_has_the_token_and_is_ended_when_its_call_is(forge, service):
    async def abort_midway():
        loop, asked = asyncio.get_running_loop(), asyncio.Event()

        async def hanging(http, usual):
            loop.call_soon_threadsafe(asked.set)
            await asyncio.Event().wait()

        forge.instead["/info/refs"] = hanging
        before = set(psutil.Process().children(recursive=True))
        update = asyncio.create_task(Mirror(service).update(60))
        await asked.wait()
        started = set(psutil.Process().children(recursive=True)) - before
        known = str([(each.cmdline(), each.environ()) for each in started])
        update.cancel()
        await asyncio.gather(update, return_exceptions=True)
        return started, known

    started, known = asyncio.run(abort_midway())
    assert ("ls-remote" in known, TOKEN in known, "Basic" in known) == (True, False, False)
    until(lambda: not any(map(is_alive, started)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def verdict_on(service):
    return asyncio.run(service.driver.test(service, None))


def test_the_test_says_what_works(forge, service):
    assert "No pull request will be opened" in verdict_on(service)
    configure(service, forge="gitlab")
    assert verdict_on(service).endswith("is main. It can be pushed to, and GitLab's API answers.")
    assert not [each for each in forge.seen if "receive-pack" in each or "POST /api" in each]


def test_a_wrong_token_is_named_and_not_quoted(service):
    service.secrets = {"token": "stale-token"}
    with pytest.raises(NoEffect, match="token is missing, wrong") as error:
        verdict_on(service)
    assert "stale-token" not in str(error.value)


def test_a_redirect_is_not_followed(forge, service, tmp_path):
    with Forge(tmp_path / "other") as other:
        forge.instead["/info/refs"] = answering(301, headers={"Location": f"{other.address}/info/refs"})
        with pytest.raises(NoEffect, match=f"Correct the address.\n{other.address}"):
            verdict_on(service)
    assert other.seen == []


def test_a_page_is_not_taken_for_a_repository(forge, service):
    forge.instead["/info/refs"] = answering(200, text="Log in")
    with pytest.raises(NoEffect, match="did not answer as a git repository"):
        verdict_on(service)


def test_a_users_own_repository_must_be_on_a_public_host(forge, service, user):
    service.owner = user
    with pytest.raises(NoEffect, match="not a public address"):
        verdict_on(service)
    assert forge.seen == []


def test_an_operators_repository_is_reached_through_the_proxy(forge, service, monkeypatch):
    monkeypatch.setattr("jobs.network.proxy_for", lambda address: forge.url)
    with Forge(forge.folder / "direct") as direct:
        service.base_url = direct.address
        assert "can be read" in verdict_on(service)
    assert direct.seen == []


def test_a_certificate_is_verified(forge, service, tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    options = [
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-subj",
        "/CN=localhost",
    ]
    subprocess.run(
        [program("openssl"), *options, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    forge.call(web.TCPSite(forge.runner, "127.0.0.1", 0, ssl_context=context).start())
    service.base_url = f"https://127.0.0.1:{forge.runner.addresses[-1][1]}/quay/shop.git"
    with pytest.raises(NoEffect, match="certificate is not accepted") as error:
        verdict_on(service)
    assert (error.type, forge.seen) == (NoEffect, [])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"base_url": "git@git.example:a/b.git"}, "SSH is not supported"),
        ({"base_url": "http://git.example/a/b.git"}, "Give an https address"),
        ({"base_url": "https://me:token@git.example/a/b.git"}, "Leave logins out"),
        ({"settings": {"api_url": "http://git.example/api"}}, "api_url: Give an https address"),
        ({"settings": {"author_name": "A <b>"}}, "author_name"),
    ],
)
def test_a_wrong_field_is_refused(db, fields, cause):
    with pytest.raises(ValidationError, match=cause):
        Service(**{"name": "shop", "kind": "git", "base_url": "https://git.example/a/b"} | fields).clean()
