"""What every adapter needs: the scripts that run inside, their output, and the way out."""
