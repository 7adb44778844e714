"""What cubinet knows of Bazel: its command line, its files, its caches and its servers."""
