name: Uptime probe
description: Asks for a page, and tells you when it does not answer.
schedule: "*/5 * * * *"
parameters:
  - {name: url, required: true, description: The page to ask for.}
secrets: [ALERT_URL]  # An Apprise address, such as ntfy://my-topic.

steps:
  - id: probe
    node: http
    config:
      url: "{{ input.url }}"
      timeout: 10s
    retries: 1

  - id: alert
    needs: probe
    if: failure()
    node: notify
    config:
      url: "{{ secrets.ALERT_URL }}"
      title: "{{ input.url }} is down"
      body: "{{ steps.probe.reason }}"
