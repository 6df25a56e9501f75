"""A stand-in for GitHub on loopback, with real git behind it.

Each REST request that it gets, and each answer that it gives, is checked against GitHub's published
description of its API, and GraphQL runs on GitHub's published schema. What does not fit is kept in
`violations`. Its behaviour follows GitHub's documentation. Webhooks are held to nothing, and
their bodies have only a few fields.
"""
