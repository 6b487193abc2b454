"""The command's index: kept up to date with files and folders."""
