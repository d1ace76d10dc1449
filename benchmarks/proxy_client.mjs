// Sends COUNT different requests to $OPENAI_BASE_URL over one connection, and prints what came of them as JSON.
import { readFileSync } from "node:fs";
import http from "node:http";

const [count, promptCharacters, tone] = process.argv.slice(2);
const agent = new http.Agent({ keepAlive: true });
const instructions = `Be ${tone}. `.padEnd(Number(promptCharacters), "Follow the shop's rules. ");

function post(order) {
  const messages = [
    { role: "system", content: instructions },
    { role: "user", content: `Order ${order} takes 1 turns` },
  ];
  const options = { method: "POST", agent, headers: { "content-type": "application/json" } };
  return new Promise((resolve, reject) => {
    const request = http.request(`${process.env.OPENAI_BASE_URL}/chat/completions`, options, (response) => {
      let text = "";
      response.on("data", (piece) => (text += piece)).on("end", () => resolve(text));
    });
    request.on("error", reject).end(JSON.stringify({ model: "m", messages }));
  });
}

// Linux counts a process's time in hundredths of a second. Our proxy is this process's parent.
function serverCpuMs() {
  const stat = readFileSync(`/proc/${process.env.SERVER_PID ?? process.ppid}/stat`, "utf8");
  const [user, system] = stat.split(") ")[1].split(" ").slice(11, 13);
  return (Number(user) + Number(system)) * 10;
}

const times = [];
let cpuAfterFirst = 0;
let answered = 0;
for (let order = 0; order < Number(count); order++) {
  const began = performance.now();
  const text = await post(order);
  times.push(performance.now() - began);
  if (order === 0) cpuAfterFirst = serverCpuMs();
  answered += text.includes(`Order ${order} is done`);
}
const cpuMs = (serverCpuMs() - cpuAfterFirst) / (times.length - 1);
agent.destroy();
times.sort((a, b) => a - b);
console.log(JSON.stringify({ answered, cpu_ms: cpuMs, median_ms: times[times.length >> 1] }));
