// The Vercel AI SDK's quick start: a streamed answer, with one tool.
import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [instructions, prompt] = process.argv.slice(2);

const result = streamText({
  model: openai("gpt-5.4-mini"),
  system: instructions,
  prompt,
  stopWhen: stepCountIs(5),
  tools: {
    get_weather: tool({
      description: "Return the weather in a city.",
      inputSchema: z.object({ city: z.string() }),
      execute: async ({ city }) => `24C in ${city}`,
    }),
  },
  onError({ error }) {
    console.error(error.message);
    process.exitCode = 1;
  },
});

for await (const text of result.textStream) {
  process.stdout.write(text);
}
