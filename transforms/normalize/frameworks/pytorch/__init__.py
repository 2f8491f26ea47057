"""What a trace of PyTorch's profiler records in its own way: ops, links, steps, collectives, costs and waits."""
