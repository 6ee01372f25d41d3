from pathlib import Path

from archive_project.database import driver
from conversations.lib.location import archive_folder

driver.install()

ARCHIVE_HOME = Path(archive_folder()).absolute()

# A file that the user names is offered to each in turn.
PROVIDERS = [
    "ingest.providers.qwen.Qwen",  # Its files resemble those of Claude Code and of Gemini CLI.
    "ingest.providers.claude_code.ClaudeCode",
    "ingest.providers.codex.Codex",
    "ingest.providers.cursor.Cursor",
    "ingest.providers.kilo.Kilo",  # Its files resemble those of OpenCode and of Roo Code.
    "ingest.providers.opencode.OpenCode",
    "ingest.providers.gemini_cli.GeminiCli",
    "ingest.providers.antigravity.Antigravity",
    "ingest.providers.kiro.Kiro",
    "ingest.providers.vibe.Vibe",
    "ingest.providers.grok.Grok",
    "ingest.providers.pi.Omp",
    "ingest.providers.pi.Pi",
    "ingest.providers.amp.Amp",
    "ingest.providers.droid.Droid",
    "ingest.providers.copilot.Copilot",
    "ingest.providers.roo.Roo",  # Its files resemble those of Cline.
    "ingest.providers.cline.Cline",
    "ingest.providers.goose.Goose",
    "ingest.providers.aider.Aider",
    "ingest.providers.thread_archive.ThreadArchive",
    "ingest.providers.exports.ChatGpt",
    "ingest.providers.exports.ClaudeAi",
    "ingest.providers.exports.Xai",
    "ingest.providers.document.TextDocument",
    "ingest.providers.collected.GitCommits",
    "ingest.providers.collected.FileChanges",
    "ingest.providers.collected.BrowserHistory",
    "ingest.providers.collected.AgentPlans",
    "ingest.providers.collected.Beads",
    "ingest.providers.collected.Clipboard",
    "ingest.providers.collected.Windows",
]
CUSTOM_PROVIDER = "ingest.providers.custom.Custom"

# Each turns some kinds of journal entry into rows of the index. See `conversations.index.projecting`.
JOURNAL_PROJECTORS = [
    "retrieval.notes.projector.PROJECTOR",
    "retrieval.memory.projector.PROJECTOR",
    "retrieval.memory.suggestions.projector.PROJECTOR",
    "retrieval.work.projector.PROJECTOR",
    "retrieval.projects.projector.SIGHTINGS",
    "retrieval.projects.projector.CORRECTIONS",
    "conversations.machines.projector.NAMES",
    "conversations.machines.projector.CLAIMS",
]

HANDOVER = "archive_project.handover"  # the end of the server's socket that commands hold
VERBS = "archive_project.cli.VERBS"  # what shell completion offers

INSTALLED_APPS = ["conversations", "ingest", "retrieval", "ops"]

_PACKAGE = Path(__file__).parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel has them inside this package, and a checkout beside it.
        "DIRS": [_PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["retrieval.templatetags.archive"],
            "context_processors": ["django.template.context_processors.request"],
        },
    }
]

DATABASES = {
    "default": {
        "ENGINE": "archive_project.database",
        "NAME": str(ARCHIVE_HOME / "index.db"),
        "OPTIONS": {"timeout": 30},
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "ingest.uploads.arriving.SealingUploadHandler",
    "django.core.files.uploadhandler.TemporaryFileUploadHandler",
]

USE_I18N = False
USE_TZ = True
# Django would otherwise move the whole process to its own default zone.
TIME_ZONE = None
