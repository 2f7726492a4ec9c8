"""What every layer uses: kernels, threads, files, tables and errors."""
