# Each expression is a measure, then its threshold. docs/runbook.md has an entry for each alert.
groups:
  - name: crewdock
    rules:
      - alert: CrewdockApiDown
        expr: (sum(up{job="crewdock", service="api"}) or vector(0)) < 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No api answers.
          runbook: docs/runbook.md#crewdockapidown

      - alert: CrewdockServiceMissing
        expr: max by (kind) (crewdock_processes) < 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "The api hears from no {{ $labels.kind }}."
          runbook: docs/runbook.md#crewdockservicemissing

      - alert: CrewdockServiceProblem
        expr: max by (kind) (crewdock_problems) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A {{ $labels.kind }} says that it cannot do its job."
          runbook: docs/runbook.md#crewdockserviceproblem

      - alert: CrewdockProjectsStranded
        expr: max(crewdock_stranded_projects) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} projects have their files on a broker that is not running."
          runbook: docs/runbook.md#crewdockprojectsstranded

      - alert: CrewdockRequestsFailing
        expr: >-
          (sum(rate(crewdock_http_request_seconds_count{status=~"5.."}[5m])) or vector(0))
          / sum(rate(crewdock_http_request_seconds_count[5m])) > 0.05
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail on our side."
          runbook: docs/runbook.md#crewdockrequestsfailing

      - alert: CrewdockOutboxLagging
        expr: max(crewdock_outbox_lag_seconds) > 30
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "An outbox row has waited for {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#crewdockoutboxlagging

      - alert: CrewdockOutboxParked
        expr: max(crewdock_outbox{state="parked"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} outbox rows cannot be sent."
          runbook: docs/runbook.md#crewdockoutboxparked

      - alert: CrewdockNoticesLost
        expr: sum by (consumer) (increase(crewdock_notices_made_up_total[1h])) > 3
        labels: {severity: ticket}
        annotations:
          summary: "The sweep keeps making up for lost notices to {{ $labels.consumer }}."
          runbook: docs/runbook.md#crewdocknoticeslost

      - alert: CrewdockTurnsUnclaimed
        expr: max(crewdock_turns{state="pending"}) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Turns are waiting for an engine.
          runbook: docs/runbook.md#crewdockturnsunclaimed

      - alert: CrewdockTurnsInterrupted
        expr: sum(increase(crewdock_agent_errors_total{reason="turn_interrupted"}[30m])) > 3
        labels: {severity: ticket}
        annotations:
          summary: Engines are dying or stalling in mid-turn.
          runbook: docs/runbook.md#crewdockturnsinterrupted

      - alert: CrewdockTurnsFailing
        expr: sum(increase(crewdock_turns_ended_total{outcome="failed"}[15m])) > 3
        labels: {severity: ticket}
        annotations:
          summary: Turns keep ending in an error.
          runbook: docs/runbook.md#crewdockturnsfailing

      - alert: CrewdockModelFailing
        expr: sum by (reason) (increase(crewdock_model_failures_total[10m])) > 10
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Model calls keep failing with {{ $labels.reason }}."
          runbook: docs/runbook.md#crewdockmodelfailing

      - alert: CrewdockApprovalWaiting
        expr: max(crewdock_approval_age_seconds) > 14400
        labels: {severity: ticket}
        annotations:
          summary: "An action has waited {{ $value | humanizeDuration }} for a decision."
          runbook: docs/runbook.md#crewdockapprovalwaiting

      - alert: CrewdockContainerStartsFailing
        expr: sum(increase(crewdock_actions_ended_total{type="container_start", status="failed"}[30m])) > 2
        labels: {severity: ticket}
        annotations:
          summary: Containers keep failing to start.
          runbook: docs/runbook.md#crewdockcontainerstartsfailing

      - alert: CrewdockOutcomeUnknown
        expr: sum by (type) (increase(crewdock_actions_ended_total{status="unknown"}[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "A {{ $labels.type }} action may or may not have taken effect."
          runbook: docs/runbook.md#crewdockoutcomeunknown

      - alert: CrewdockSandboxQueueStalled
        expr: max by (instance) (crewdock_sandbox_wait_seconds) > 900
        labels: {severity: ticket}
        annotations:
          summary: "Work has waited {{ $value | humanizeDuration }} for a sandbox on {{ $labels.instance }}."
          runbook: docs/runbook.md#crewdocksandboxqueuestalled

      - alert: CrewdockGatesFailing
        expr: >-
          sum(increase(crewdock_verdicts_total{stage!="base", verdict="failed"}[1h]))
          / clamp_min(sum(increase(crewdock_verdicts_total{stage!="base"}[1h])), 10) > 0.8
        labels: {severity: ticket}
        annotations:
          summary: Nearly every change fails its gate.
          runbook: docs/runbook.md#crewdockgatesfailing

      - alert: CrewdockGatesNotRunning
        expr: sum(increase(crewdock_actions_ended_total{type="run_gate", status="failed"}[30m])) > 2
        labels: {severity: ticket}
        annotations:
          summary: Gates keep ending without a verdict.
          runbook: docs/runbook.md#crewdockgatesnotrunning

      - alert: CrewdockForgePollsFailing
        expr: max(crewdock_forges{state="failed"}) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The forge of {{ $value }} projects cannot be read."
          runbook: docs/runbook.md#crewdockforgepollsfailing

      - alert: CrewdockForgePollsLate
        expr: max(crewdock_forge_poll_lag_seconds) > 900
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: "A poll of a forge is {{ $value | humanizeDuration }} overdue."
          runbook: docs/runbook.md#crewdockforgepollslate

      - alert: CrewdockNoticesFailing
        expr: max(crewdock_notices_waiting{state="retried"}) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} notices to people keep being refused."
          runbook: docs/runbook.md#crewdocknoticesfailing

      - alert: CrewdockNoticesGivenUp
        expr: sum by (kind) (increase(crewdock_notices_total{outcome="given_up"}[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "A notice to a {{ $labels.kind }} address was given up."
          runbook: docs/runbook.md#crewdocknoticesgivenup
