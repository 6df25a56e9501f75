"""Issues, pull requests and checks on a forge: the rules, a protocol, and an adapter for each."""
