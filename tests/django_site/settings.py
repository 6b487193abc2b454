"""A small news site. The tests and the benchmark choose its folder and its engine."""

import os
from pathlib import Path

FOLDER = Path(os.environ["SITE_FOLDER"])
ENGINE = os.environ.get("SITE_ENGINE", "haystack_trigram.TrigramEngine")

SECRET_KEY = "only for tests"
ALLOWED_HOSTS = ["testserver"]
INSTALLED_APPS = ["haystack", "news"]
ROOT_URLCONF = "news.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": FOLDER / "site.db"}}
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]

HAYSTACK_CONNECTIONS = {
    "default": {
        "ENGINE": ENGINE,
        "PATH": FOLDER / "index",
        "INCLUDE_SPELLING": "SITE_NO_SPELLING" not in os.environ,
        "SILENTLY_FAIL": False,
        "RULES": {"sale": "verkauf* OR sale"},
        "EXCLUDED_INDEXES": ["news.search_indexes.SnippetIndex"],
    },
    "snippets": {
        "ENGINE": ENGINE,
        "PATH": FOLDER / "snippets",
        "SILENTLY_FAIL": False,
        "RULES": {"sale": "verkauf* OR sale"},
        "EXCLUDED_INDEXES": ["news.search_indexes.ArticleIndex"],
    },
}
