"""The commands, which only read their options, call the library and print."""
