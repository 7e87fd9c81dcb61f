x-replica: &replica
  build: .
  restart: unless-stopped
  environment:
    HORNCELL_STORE: postgresql://horncell@store/horncell
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password}
  depends_on:
    store:
      condition: service_healthy

services:
  first:
    <<: *replica
    ports: ["127.0.0.1:8642:8642"]
    volumes: ["first:/data"]
  second:
    <<: *replica
    ports: ["127.0.0.1:8643:8642"]
    volumes: ["second:/data"]
  store:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: horncell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password}
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=horncell"]
      interval: 2s
      retries: 30
    volumes: ["store:/var/lib/postgresql/data"]

volumes:
  first:
  second:
  store:
