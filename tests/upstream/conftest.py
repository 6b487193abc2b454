# These files run Whoosh's tests (`make test-whoosh`), and hold none of their own.
collect_ignore_glob = ["*"]
