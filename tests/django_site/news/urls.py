from django.urls import path
from haystack.generic_views import FacetedSearchView


class Search(FacetedSearchView):
    facet_fields = ("author", "language", "category")


urlpatterns = [path("search/", Search.as_view())]
