# One server, with Prometheus and Grafana. Run ./make-secrets first.
name: sketchd

services:
  sketchd:
    build: {context: .., dockerfile: docker/Dockerfile}
    command:
      - --listen=0.0.0.0:7464
      - --http=0.0.0.0:7465
      - --tls-cert=/run/secrets/sketchd.pem
      - --tls-key=/run/secrets/sketchd.key
      - --tokens=/run/secrets/tokens
      - --metrics-prefix=*
    secrets: [sketchd.key, sketchd.pem, tokens]
    ports: ["127.0.0.1:7464:7464", "127.0.0.1:7465:7465"]
    volumes: ["sketchd:/var/lib/sketchd"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  # It asks for no password, so its port is not published.
  prometheus:
    image: prom/prometheus:v2.53.4
    secrets: [ca.pem, prometheus.token]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana.password
    secrets: [grafana.password]
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/sketchd.yml:ro
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/sketchd.yml:ro
      - ../monitoring/grafana.json:/etc/grafana/dashboards/sketchd.json:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  grafana:
  prometheus:
  sketchd:

secrets:
  ca.pem: {file: secrets/ca.pem}
  grafana.password: {file: secrets/grafana.password}
  prometheus.token: {file: secrets/prometheus.token}
  sketchd.key: {file: secrets/sketchd.key}
  sketchd.pem: {file: secrets/sketchd.pem}
  tokens: {file: secrets/tokens}
