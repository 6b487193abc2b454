from django.db import models


class Article(models.Model):
    title = models.CharField(max_length=200)
    body = models.TextField()
    author = models.CharField(max_length=100)
    published = models.DateTimeField()
    rating = models.IntegerField(null=True)


class Snippet(models.Model):
    """It has its own `language` and `category`."""

    body = models.TextField()
    language = models.CharField(max_length=20)
    category = models.CharField(max_length=100)
    tags = models.JSONField(default=list)
    public = models.BooleanField(default=True)
