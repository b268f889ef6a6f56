# Two nodes and their database, for Compose 2.23.1 or later. See docs/cluster.md.
#
#   export DB_PASSWORD=$(openssl rand -hex 24)   # keep it: the database is made with it
#   export OPENAI_API_KEY=... SLACK_BOT_TOKEN=... SLACK_APP_TOKEN=...
#   docker compose -f deploy/compose.yaml up -d --build
#   docker compose -f deploy/compose.yaml exec node1 bot console
#
# Compose overlooks a change to the config below: then run up with --force-recreate.
name: bobbin

x-node: &node
  build: ..
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    db:
      condition: service_healthy
  environment:
    DB_PASSWORD:
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
    MODEL:
    SLACK_BOT_TOKEN:
    SLACK_APP_TOKEN:
    DISCORD_BOT_TOKEN:
    BOBBIN_API_TOKEN:
  configs:
    - source: bobbin
      target: /var/lib/bobbin/config.toml
      mode: 0444 # root owns it, and some versions of Compose would let nobody else read it

services:
  node1:
    <<: *node
    ports: ["127.0.0.1:8321:8321"]
  node2:
    <<: *node
    ports: ["127.0.0.1:8322:8321"]
  db:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: bobbin
      POSTGRES_PASSWORD: ${DB_PASSWORD:?set it to letters and digits}
    volumes: ["db:/var/lib/postgresql/data"] # from version 18 on, the image wants /var/lib/postgresql
    healthcheck:
      # Over TCP, since the image first runs a passing server on its socket alone.
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "bobbin"]
      interval: 2s
      retries: 30

configs:
  bobbin: # $$ leaves a variable for the bot to fill in
    content: |
      [store]
      url = "postgres://bobbin:$${DB_PASSWORD}@db:5432/bobbin?sslmode=disable"

      [console]
      listen = "0.0.0.0:8321"
      url = "http://127.0.0.1:8321"

volumes:
  db:
