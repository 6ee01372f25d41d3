from django.apps import AppConfig


class TablelessAdminConfig(AppConfig):
    """Installs the admin's templates and static files, but not its log model, which needs auth and contenttypes."""

    name = "django.contrib.admin"

    def import_models(self) -> None:
        self.models = {}
