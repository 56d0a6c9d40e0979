// The built-in agent against llama.cpp's server, and its requests against the types of each API's own SDK.

import './models/requests.mjs';
import './models/llama.mjs';
