#!/usr/bin/env node
import { main } from '../lib/cli/program.ts';

// Everything is bundled, so a library's deprecation is nothing that a user can act on.
process.noDeprecation = true;
process.exitCode = await main(process.argv);
