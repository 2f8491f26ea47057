"""What the logs' records mean: the live profiles, labels and answers, the files they need, and running jobs."""
