// Sends COUNT different requests to $OPENAI_BASE_URL over one connection, and prints what came of them as JSON.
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

const times = [];
let answered = 0;
for (let order = 0; order < Number(count); order++) {
  const began = performance.now();
  const text = await post(order);
  times.push(performance.now() - began);
  answered += text.includes(`Order ${order} is done`);
}
agent.destroy();
times.sort((a, b) => a - b);
console.log(JSON.stringify({ answered, median_ms: times[times.length >> 1] }));
