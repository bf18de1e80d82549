"""The menu. Its words are also the titles of the pages that it leads to."""

from typing import Any

from django.contrib.admin import AdminSite
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.urls import Resolver404, resolve, reverse

from agents.models import Question
from jobs.rights import within_reach
from project.api.auth.authentication import user_of

WAITING, LIST = "agents_question_waiting", "_changelist"

# For each group, its pages: the name of its address, a title and an icon. All but the first are folded.
# A list that is not here goes under Records.
GROUPS = {
    "": [
        ("index", "Home", "home"),
        (WAITING, "Waiting for you", "approval"),
        ("agents_conversation_changelist", "Conversations", "forum"),
        ("jobs_task_changelist", "Tasks", "schedule"),
        ("recipes", "Recipes", "menu_book"),
        ("jobs_run_changelist", "Runs", "play_circle"),
        ("agents_agent_changelist", "Agents", "smart_toy"),
        ("jobs_dailyusage_changelist", "Usage", "payments"),
    ],
    "Knowledge": [
        ("agents_memory_changelist", "Memories", "psychology"),
        ("agents_skill_changelist", "Skills", "school"),
        ("agents_collection_changelist", "Collections", "library_books"),
        ("agents_rule_changelist", "Rules", "gavel"),
    ],
    "You": [
        ("project_pairing_changelist", "Your phone", "smartphone"),
        ("jobs_mcpgrant_changelist", "Connected accounts", "link"),
        ("agents_profile_changelist", "Time zone", "public"),
    ],
    "Setup": [
        ("agents_connection_changelist", "Connections", "cable"),
        ("agents_rolemodel_changelist", "Model roles", "tune"),
        ("agents_searchprovider_changelist", "Web search", "search"),
        ("jobs_mcpserver_changelist", "MCP servers", "extension"),
        ("jobs_service_changelist", "Services", "api"),
        ("project_channel_changelist", "Channels", "chat"),
        ("jobs_notificationtarget_changelist", "Notifications", "notifications"),
        ("jobs_secret_changelist", "Secrets", "password"),
    ],
    "Access": [
        ("project_token_changelist", "API tokens", "key"),
        ("auth_user_changelist", "Users", "person"),
        ("auth_group_changelist", "Groups", "group"),
        ("jobs_serviceaccount_changelist", "Service accounts", "badge"),
    ],
}
TITLES = {name: title for pages in GROUPS.values() for name, title, _ in pages}


def waiting_count(user: User) -> str:
    """Empty if nothing is waiting."""
    return str(Question.objects.open().filter(within_reach(user, "run__principal")).count() or "")


def title_of(address: object) -> str:
    """The menu's title for the page at this address, or "" if it has none."""
    try:
        return TITLES.get(resolve(str(address)).url_name or "", "")
    except Resolver404:
        return ""


def navigation(site: AdminSite, request: HttpRequest) -> list[dict[str, Any]]:
    lists = {
        page["model"]._meta.label_lower.replace(".", "_") + LIST: str(page["name"])
        for app in site.get_app_list(request)
        for page in app["models"]
        if page["admin_url"]
    }
    records = [
        (name, lists[name], "") for name in sorted(lists.keys() - TITLES.keys(), key=lists.__getitem__)
    ]
    groups = {
        group: [_item(request, *page) for page in pages if page[0] in lists or not page[0].endswith(LIST)]
        for group, pages in (GROUPS | {"Records": records}).items()
    }
    above = [each for items in groups.values() for each in items if request.path.startswith(each["link"])]
    if above:
        max(above, key=lambda each: len(each["link"]))["active"] = True
    return [{"title": name, "items": items} for name, items in groups.items()]


def _item(request: HttpRequest, name: str, title: str, icon: str) -> dict[str, Any]:
    item = {"title": title, "icon": icon, "link": reverse(f"nightcrew:{name}"), "active": False}
    is_counted = name == WAITING and request.user.is_authenticated
    return item | ({"waiting": waiting_count(user_of(request))} if is_counted else {})
