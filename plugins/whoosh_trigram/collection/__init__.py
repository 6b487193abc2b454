"""The index of files. This is the top layer: nothing else in the plugin imports it."""
