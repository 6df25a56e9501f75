"""One call to a model: providers, retries, named failures and cost."""
