import os
from pathlib import Path

from archive_project.database import driver

driver.install()

ARCHIVE_HOME = Path(os.environ.get("THREADARK_HOME") or "~/.threadark").expanduser().absolute()

PROVIDERS = [
    "ingest.providers.claude_code.ClaudeCode",
    "ingest.providers.codex.Codex",
]

INSTALLED_APPS = ["conversations", "ingest", "retrieval", "ops"]

DATABASES = {
    "default": {
        "ENGINE": "archive_project.database",
        "NAME": str(ARCHIVE_HOME / "index.db"),
        "OPTIONS": {"timeout": 30},
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

USE_I18N = False
USE_TZ = True
# Django would otherwise move the whole process to its own default zone.
TIME_ZONE = None
