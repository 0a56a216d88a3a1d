"""Many runs: a sweep's results, and paired comparisons."""
