"""What the person and the model can see of a push."""

import time

from project.console.routes import address_of
from tests.agents.tools.test_git import configure, forge, night, service, told  # noqa: F401

# ruff: noqa: F811


def test_litter_is_pushed_only_on_purpose_and_the_model_is_told_the_files(night):
    litter = "mkdir __pycache__; printf '\\0' | tee __pycache__/tax.pyc meant.pyc; git add -f meant.pyc"
    result = told(night.proposal(f"echo 'RATE = 0.19' > tax.py; {litter}").run)
    for words in "Raise the rate", "Files (2): meant.pyc, tax.py", "Warning: Binary":
        assert words in result


def test_the_pull_request_is_a_link_on_the_actions_page_and_in_the_lists(night, service, forge, staff):
    configure(service, forge="github")
    action = night.approve(proposal := night.proposal())
    link = f'href="{action.result["text"].rpartition(" ")[2]}"'
    for page in address_of(action), address_of(proposal.run), "/admin/agents/question/waiting/":
        assert link in staff.get(page).text


def test_an_edit_of_the_same_size_in_the_second_of_the_checkout_is_pushed(night):
    time.sleep(1 - time.time() % 1)
    proposal = night.proposal("echo 'RATE = 0.19' > tax.py; touch new; touch -d tomorrow .git/index")
    assert "Files (2): new, tax.py" in told(proposal.run)
