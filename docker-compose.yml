# docs/production.md says how to use this.
name: nightcrew

x-nightcrew: &nightcrew
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgres://nightcrew:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/nightcrew
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
    NIGHTCREW_HOME: /data
    NIGHTCREW_SECRET_KEY: ${NIGHTCREW_SECRET_KEY:?Set it in .env}
    NIGHTCREW_FLOWER_AUTH: flower:${FLOWER_PASSWORD:?Set it in .env}
  volumes: [data:/data]
  extra_hosts: [host.docker.internal:host-gateway]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-checks: &checks
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: nightcrew
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    shm_size: 256mb
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=nightcrew]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8
    user: redis
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s

  migrate:
    <<: *nightcrew
    command: [nightcrew, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *nightcrew
    command: [nightcrew, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${WEB_ADDRESS:-8000}:8000"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *nightcrew
    command: [nightcrew, worker]
    stop_grace_period: 220s  # longer than NIGHTCREW_GRACE_SECONDS
    # Docker's defaults forbid the namespaces that the sandbox is made of.
    security_opt: [no-new-privileges:true, seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    healthcheck:
      <<: *checks
      test: [CMD, nightcrew, alive, worker]

  beat:
    <<: *nightcrew
    command: [nightcrew, beat]
    healthcheck:
      <<: *checks
      test: [CMD, nightcrew, alive, beat]

  flower:
    <<: *nightcrew
    command: [nightcrew, flower, --host, 0.0.0.0, --port, "5555"]
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck')"]

  searxng:
    image: searxng/searxng
    profiles: [search]
    user: "977:977"
    restart: unless-stopped
    environment:
      # Compose would require it without the profile too. With this placeholder SearXNG refuses to start.
      SEARXNG_SECRET: ${SEARXNG_SECRET:-ultrasecretkey}
    volumes: [./deploy/searxng.yml:/etc/searxng/settings.yml:ro]
    healthcheck:
      <<: *checks
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8080/healthz"]

volumes:
  data:
  postgres:
