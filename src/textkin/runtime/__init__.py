"""What every run needs: errors, progress, threads and atomic writes."""
