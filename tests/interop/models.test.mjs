// The built-in agent against llama.cpp's server, and its requests against the types of each API's own SDK.
//
// No hosted model is run, nor OpenRouter or Ollama. The hosted APIs' errors and prompt caching follow their
// documents. OpenRouter's and Gemini's fields for reasoning are not checked, nor is `max_completion_tokens`,
// which is sent only to OpenAI's and Azure's own hosts.

import './models/requests.mjs';
import './models/llama.mjs';
