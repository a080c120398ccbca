// A repository whose fleet runs a shell script in place of an editor. It fires Claude Code's hooks.

import type { Machine } from "../../mcp/machine.ts";

const settings = `
[fleet]
max_daily_tokens = 50_000_000

[roles.coder]
command = "sh editor.sh coder"

[roles.spare]
command = "sh editor.sh spare"

[roles.stranger]
command = "sh editor.sh stranger"

[prices."big"]
input = 3.0
output = 15.0
`;

/** Its transcript is ~/NAME.jsonl. A turn never ends, unless it meets a limit or crashes as its prompt asks. */
const editor = String.raw`
hook() {
  printf '{"session_id":"s%s","cwd":"%s","transcript_path":"%s","hook_event_name":"%s","%s":"%s"}' \
    $$ "$PWD" "$HOME/$COORD_AGENT.jsonl" "$1" "$2" "$(printf %s "$3" | tr -d '"\\')" | coord hook claude > /dev/null
}
echo "<b>$1</b> is ready"
hook SessionStart source startup
while read -r line; do
  hook UserPromptSubmit prompt "$line"
  case $line in
    *"Meet a limit"*) hook StopFailure error rate_limit ;;
    *"Crash once"*) mkdir "$HOME/crashed" 2> /dev/null && exit 3 ;;
  esac
done
`;

/** Commits the script and its roles, and trusts all but "stranger". The fleet is deleted when the case ends. */
export async function setUpFleet(m: Machine): Promise<void> {
  m.write(".coord.toml", settings);
  m.write("editor.sh", editor);
  m.write("shop.go", "package shop\n");
  await m.run("git", "config", "user.name", "pat");
  await m.run("git", "config", "user.email", "pat@example.com");
  await m.run("git", "switch", "--orphan", "main");
  await m.run("git", "add", ".");
  await m.run("git", "commit", "-m", "Start");
  await m.coord("fleet", "trust", "coder", "spare");
  m.defer(async () => {
    const { agents } = JSON.parse(await m.coord("--json", "fleet", "list"));
    for (const { name } of agents) await m.coord("fleet", "delete", name);
  });
}

/** Writes an agent's transcript, with one response for each of the last hours. Each has 1000 tokens of output. */
export function writeTranscript(m: Machine, name: string, model: string, inputs: number[]): void {
  const lines = inputs.map((input, hours) => JSON.stringify({
    type: "assistant",
    timestamp: new Date(Date.now() - hours * 3_600_000 - 60_000).toISOString(),
    message: { id: `${name}-${hours}`, model, usage: { input_tokens: input, output_tokens: 1000 } },
  }));
  m.write(`${m.home}/${name}.jsonl`, `${lines.toReversed().join("\n")}\n`);
}
