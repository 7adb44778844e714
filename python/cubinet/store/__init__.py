"""All that cubinet keeps on disk for a user: folders that appear whole, and can be pruned."""
