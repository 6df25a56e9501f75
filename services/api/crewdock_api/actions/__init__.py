"""The pipeline that every outside effect goes through."""
