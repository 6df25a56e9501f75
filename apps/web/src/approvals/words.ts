import type { ActionType, Verdict } from "../api/types";
import type { Tone } from "../design/tone";

export const ACTION_NAMES: Record<ActionType, string> = {
  terminal: "Run a command",
  write_file: "Write a file",
  git_commit: "Commit",
  git_merge: "Merge",
  run_setup: "Run the setup commands",
  run_gate: "Run the gates",
  open_pr: "Open a pull request",
  open_infra_pr: "Open the infra pull request",
  propose_execution_plan: "Carry out a plan",
  container_start: "Start the container",
  container_start_via_runner: "Start the container on the runner",
  container_stop: "Stop the container",
  container_remove: "Remove the container",
  container_network: "Change network access",
  grant_hosts: "Allow hosts",
  grant_secrets: "Give secrets to setup",
  revoke_grant: "Revoke a grant",
  image_build: "Build an image",
  background: "Read or stop a background command",
  mcp_list: "Ask the MCP servers for their tools",
  mcp_call: "Call an MCP tool",
  forge_comment: "Comment on the forge",
  forge_status: "Set a commit's status on the forge",
};

export const VERDICTS: Record<Verdict, { label: string; tone: Tone }> = {
  auto_approve: { label: "Allow", tone: "good" },
  require_approval: { label: "Ask", tone: "warn" },
  deny: { label: "Deny", tone: "bad" },
};
