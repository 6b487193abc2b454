"""All that the plugin knows of the files of Whoosh 2.7 and its "W3" codec."""
