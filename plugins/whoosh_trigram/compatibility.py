"""Which releases of Whoosh and its forks the plugin works on."""

OLDEST = (2, 7, 4)


def check_whoosh() -> None:
    """Raise an ImportError of one line, where a later one would say nothing of the cause."""
    try:
        import whoosh
    except ModuleNotFoundError as error:
        if error.name != "whoosh":
            raise
        found = "none is installed"
    else:
        # Uninstalling one of two that overwrote each other can leave an empty folder.
        version = tuple(getattr(whoosh, "__version__", ()))
        if version >= OLDEST:
            return
        found = f"found {'.'.join(map(str, version)) or 'a broken install'}"
    raise ImportError(
        f"trigram-index needs Whoosh 2.7.4, whoosh-reloaded or whoosh3, but {found}: "
        "pip install --upgrade --force-reinstall whoosh",
        name="whoosh",
    )
