from django.urls import path
from rest_framework.routers import SimpleRouter

from jobs.conf import conf
from project.api.agents import AgentViewSet
from project.api.audit import AuditViewSet
from project.api.channels import ChannelViewSet
from project.api.collections import CollectionViewSet
from project.api.connections import ConnectionViewSet, RoleViewSet
from project.api.conversations import ConversationViewSet
from project.api.home import HomeView
from project.api.hooks import HookView
from project.api.integrations import McpServerViewSet, NotificationTargetViewSet
from project.api.knowledge import RuleViewSet, SkillViewSet
from project.api.mcp_grants import McpGrantViewSet, ServiceGrantViewSet
from project.api.me import MeView
from project.api.memories import MemoryViewSet
from project.api.metrics import MetricsView
from project.api.questions import QuestionViewSet
from project.api.restore import ReleaseView, RestoreView
from project.api.runs import RunViewSet
from project.api.schedules import PreviewView
from project.api.schema import DocsView, SchemaView
from project.api.secrets import SecretViewSet
from project.api.service_accounts import ServiceAccountViewSet
from project.api.services import ServiceKindsView, ServiceViewSet
from project.api.signed_urls import SignedUrlView
from project.api.subjects import SubjectView
from project.api.tasks import TaskViewSet
from project.api.tokens import TokenViewSet
from project.api.usage import UsageViewSet
from project.api.users import UserViewSet
from project.api.watches import WatchPreviewView
from project.recipes.views import RecipeInstallView, RecipePreviewView, RecipesView

router = SimpleRouter()
router.register("runs", RunViewSet)
router.register("tasks", TaskViewSet)
router.register("agents", AgentViewSet)
router.register("conversations", ConversationViewSet)
router.register("questions", QuestionViewSet)
router.register("connections", ConnectionViewSet)
router.register("skills", SkillViewSet)
router.register("rules", RuleViewSet)
router.register("collections", CollectionViewSet)
router.register("memories", MemoryViewSet)
router.register("channels", ChannelViewSet)
router.register("audit", AuditViewSet)
router.register("roles", RoleViewSet)
router.register("secrets", SecretViewSet)
router.register("mcp-servers", McpServerViewSet)
router.register("mcp-grants", McpGrantViewSet, basename="mcpgrant")
router.register("services", ServiceViewSet)
router.register("service-grants", ServiceGrantViewSet, basename="servicegrant")
router.register("notification-targets", NotificationTargetViewSet)
router.register("tokens", TokenViewSet)
router.register("usage", UsageViewSet, basename="usage")
if conf.stand_alone:  # another project makes its users in its own way
    router.register("users", UserViewSet)
    router.register("service-accounts", ServiceAccountViewSet)

urlpatterns = [
    *router.urls,
    *ConversationViewSet.file_routes("conversations"),
    *CollectionViewSet.file_routes("collections"),
    *RunViewSet.file_routes("runs"),
    *TaskViewSet.file_routes("tasks"),
    path("channels/<str:name>/pairings/<int:pk>/", ChannelViewSet.as_view({"delete": "unpair"})),
    path("skill-files/", SkillViewSet.as_view({"post": "import_file"})),
    path("hooks/<uuid:address>/", HookView.as_view()),
    path("recipes/", RecipesView.as_view()),
    path("recipes/preview/", RecipePreviewView.as_view()),
    path("recipes/install/", RecipeInstallView.as_view()),
    path("restore/", RestoreView.as_view()),
    path("restore/release/", ReleaseView.as_view()),
    path("schedules/preview/", PreviewView.as_view()),
    path("service-kinds/", ServiceKindsView.as_view()),
    path("signed-urls/", SignedUrlView.as_view()),
    path("subjects/<str:subject>/", SubjectView.as_view()),
    path("watches/preview/", WatchPreviewView.as_view()),
    path("home/", HomeView.as_view()),
    path("me/", MeView.as_view()),
    path("metrics/", MetricsView.as_view()),
    path("schema/", SchemaView.as_view(), name="schema"),
    path("docs/", DocsView.as_view(), name="api-docs"),
]
