from typing import Any

from django.contrib.admin import AdminSite
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from agents.models import Question
from jobs.rights import within_reach
from project.api.auth.authentication import user_of

# For each group, its pages: the model, a title and an icon. Whatever is not here goes under Records.
GROUPS = {
    "": [
        ("agents.conversation", "Conversations", "forum"),
        ("jobs.task", "Tasks", "schedule"),
        ("jobs.run", "Runs", "play_circle"),
        ("jobs.dailyusage", "Usage", "payments"),
    ],
    "Crew": [
        ("agents.agent", "Agents", "smart_toy"),
        ("agents.skill", "Skills", "school"),
        ("agents.collection", "Collections", "library_books"),
        ("agents.rule", "Rules", "gavel"),
    ],
    "You": [
        ("agents.memory", "Memories", "psychology"),
        ("project.pairing", "Your phone", "smartphone"),
        ("jobs.mcpgrant", "Connected accounts", "link"),
        ("agents.profile", "Time zone", "public"),
    ],
    "Setup": [
        ("agents.connection", "Connections", "cable"),
        ("agents.rolemodel", "Model roles", "tune"),
        ("agents.searchprovider", "Web search", "search"),
        ("jobs.mcpserver", "MCP servers", "extension"),
        ("jobs.service", "Services", "api"),
        ("project.channel", "Channels", "chat"),
        ("jobs.notificationtarget", "Notifications", "notifications"),
        ("jobs.secret", "Secrets", "password"),
    ],
    "Access": [
        ("project.token", "API tokens", "key"),
        ("auth.user", "Users", "person"),
        ("auth.group", "Groups", "group"),
        ("jobs.serviceaccount", "Service accounts", "badge"),
    ],
}
FOLDED = ("Access", "Records")


def waiting_count(user: User) -> str:
    """Empty if nothing is waiting."""
    return str(Question.objects.open().filter(within_reach(user, "run__principal")).count() or "")


def _waiting_title(request: HttpRequest) -> str:
    """Unfold's own badge is absent at zero, so a page could not fill it in later."""
    count = waiting_count(user_of(request)) if request.user.is_authenticated else ""
    badge = '<span id="waiting-count" class="badge waiting" data-from="{}">{}</span>'
    return format_html(f"Waiting for you {badge}", reverse("nightcrew:agents_question_count"), count)


def navigation(site: AdminSite, request: HttpRequest) -> list[dict[str, Any]]:
    pages = {
        page["model"]._meta.label_lower: {"title": str(page["name"]), "link": page["admin_url"]}
        for app in site.get_app_list(request)
        for page in app["models"]
        if page["admin_url"]
    }
    groups = {
        group: [
            pages.pop(model) | {"title": title, "icon": icon}
            for model, title, icon in items
            if model in pages
        ]
        for group, items in GROUPS.items()
    }
    groups[""][:0] = [
        {"title": "Home", "icon": "home", "link": reverse("nightcrew:index")},
        {
            "title": _waiting_title(request),
            "icon": "approval",
            "link": reverse("nightcrew:agents_question_waiting"),
        },
    ]
    groups["Records"] = sorted(pages.values(), key=lambda page: page["title"])
    return [{"title": name, "collapsible": name in FOLDED, "items": items} for name, items in groups.items()]
