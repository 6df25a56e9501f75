"""The Product Owner: stories with acceptance criteria."""
