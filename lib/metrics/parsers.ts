import { InputError } from '../runtime/errors.ts';
import { fio } from './parsers/fio.ts';
import { hfTrainer } from './parsers/hf-trainer.ts';
import { horovod } from './parsers/horovod.ts';
import { megatron } from './parsers/megatron.ts';
import { mlperf } from './parsers/mlperf.ts';
import { nccl } from './parsers/nccl.ts';
import type { Parser } from './parsers/parser.ts';
import { tfCnn } from './parsers/tf-cnn.ts';
import { torchtitan } from './parsers/torchtitan.ts';
import { vllm } from './parsers/vllm.ts';

export const PARSERS: Parser<unknown>[] = [nccl, tfCnn, horovod, mlperf, hfTrainer, megatron, torchtitan, vllm, fio];

export const PARSER_NAMES = PARSERS.map((parser) => parser.name);

export function parserNamed(name: string): Parser<unknown> {
  const parser = PARSERS.find((candidate) => candidate.name === name);
  if (!parser) throw new InputError(`There is no parser "${name}". The parsers are ${PARSER_NAMES.join(', ')}.`);
  return parser;
}

/** What is wrong with a parser's options, as the user wrote them. */
export function checkParserOptions(name: string, options: Record<string, unknown>): { key: string; problem: string }[] {
  const known = new Map(Object.entries(parserNamed(name).options ?? {}));
  return Object.entries(options).flatMap(([key, value]) => {
    const option = known.get(key);
    if (option) return option.accepts(value) ? [] : [{ key, problem: `${key} must be ${option.allowed}` }];
    const others = known.size ? `It has ${[...known.keys()].join(', ')}` : 'It has none';
    return [{ key, problem: `parser ${name} has no option ${key}. ${others}` }];
  });
}
