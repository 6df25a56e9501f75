#!/bin/sh
# As with the official image, arguments that start with an option belong to the server.
case ${1:--} in -*) set -- nats-server "$@" ;; esac
exec "$@"
