# A pool of two workers and its database. From the repository's root:
#   POOL_PASSWORD=letters-and-digits docker compose -f packaging/compose.yaml up
# The first worker publishes the files in packaging/schedules, which need "identity": "ontick.service.etl".
x-worker: &worker
  build:
    context: ..
    dockerfile_inline: |
      FROM python:3.12-slim
      RUN apt-get update && apt-get install -y --no-install-recommends git
      COPY . /source
      RUN pip install '/source[pool]' && useradd --create-home --uid 1000 ontick
      USER ontick
      RUN mkdir -m 700 /home/ontick/.app
  command: ontick work --shared etl
  init: true
  restart: unless-stopped
  stop_grace_period: 10m # Running runs may finish.
  environment:
    ONTICK_DATABASE_URL: postgresql://etl:${POOL_PASSWORD:?}@database/etl
  depends_on:
    database: { condition: service_healthy }

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment: { POSTGRES_USER: etl, POSTGRES_PASSWORD: "${POOL_PASSWORD:?}" }
    healthcheck: { test: pg_isready --host 127.0.0.1 --username etl, interval: 2s, retries: 30 }
    volumes: [database:/var/lib/postgresql/data]
  first:
    <<: *worker
    volumes: [first:/home/ontick/.app, ./schedules:/home/ontick/.app/schedules:ro]
  second:
    <<: *worker
    volumes: [second:/home/ontick/.app]

volumes: { database: {}, first: {}, second: {} }
