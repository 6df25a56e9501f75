"""What all routes share: access, bodies, errors and the OpenAPI document."""
