"""Small parts that every layer uses: errors, files, the cache, threads and progress."""
