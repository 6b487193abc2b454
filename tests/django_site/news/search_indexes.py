from haystack import indexes

from .models import Article, Snippet


class ArticleIndex(indexes.SearchIndex, indexes.Indexable):
    text = indexes.CharField(document=True, use_template=True)
    title = indexes.CharField(model_attr="title", boost=1.5)
    author = indexes.CharField(model_attr="author", faceted=True)
    published = indexes.DateTimeField(model_attr="published")
    rating = indexes.IntegerField(model_attr="rating", null=True)

    def get_model(self):
        return Article


class SnippetIndex(indexes.SearchIndex, indexes.Indexable):
    text = indexes.CharField(document=True, model_attr="body")
    start = indexes.EdgeNgramField(model_attr="body")
    language = indexes.CharField(model_attr="language")
    category = indexes.CharField(model_attr="category", faceted=True)
    tags = indexes.MultiValueField(model_attr="tags", faceted=True)
    public = indexes.BooleanField(model_attr="public")
    price = indexes.DecimalField()
    rendered = indexes.CharField(indexed=False, default="<p>Zu verkaufen</p>")

    def prepare_price(self, snippet):
        return "1.25" if snippet.public else "1.50"

    def get_model(self):
        return Snippet
