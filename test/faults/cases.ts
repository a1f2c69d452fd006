import { problemsOf } from './check.ts';
import { FAULTS, faultSchedule, keyOfCase, singleFault } from './inject.ts';
import { SUBJECTS } from './subjects.ts';
import { deletionsOf, isMissed } from './without-deletion.ts';

/** Each subject's calls in a run without faults, which must itself be flawless. */
export async function faultPoints() {
  const points = {};
  for (const subject of Object.keys(SUBJECTS)) {
    const scene = await singleFault(subject).play();
    const problems = problemsOf(scene, 'none');
    if (problems.length > 0) throw new Error(`${subject} goes wrong without any fault: ${problems.join('; ')}`);
    points[subject] = scene.points.map((where, point) => ({ where, call: scene.calls[point] }));
  }
  return points;
}

/** Every different case, as `{id, group, where, covers, play()}`. `play` gives the scene and its problems. */
export function casesOf(points, schedules) {
  const counts = Object.fromEntries(Object.entries(points).map(([subject, { length }]) => [subject, length]));
  const playing = (make, faults) => async () => {
    const scene = make();
    const problems = await scene.play().then(
      () => problemsOf(scene, faults),
      (error) => [`the simulation failed: ${error.message}`],
    );
    return { scene, problems };
  };
  const singles = Object.entries(points).flatMap(([subject, calls]) =>
    calls.flatMap(({ where, call }, point) =>
      Object.keys(FAULTS).map((group, number) => ({
        ...{ id: `${subject}/${point}/${number}`, group, where },
        key: `${subject} ${keyOfCase(group, call, point)}`,
        play: playing(() => singleFault(subject, point, group), 'one'),
      })),
    ),
  );
  const several = Array.from({ length: schedules }, (_, seed) => ({
    ...{ id: `schedule/${seed}`, group: 'several at once', where: 'seeded' },
    play: playing(() => faultSchedule(seed, counts), 'several'),
  }));
  const omissions = [...deletionsOf(points)].map(([where, subjects], number) => ({
    ...{ id: `without/${number}`, group: 'a deletion taken out is noticed', where },
    play: async () => ({ problems: (await isMissed(where, subjects)) ? [] : ['the check stays green without it'] }),
  }));
  const distinct = new Map();
  for (const entry of [...omissions, ...several, ...singles]) {
    const key = entry.key ?? entry.id;
    if (!distinct.has(key)) distinct.set(key, { ...entry, covers: [] });
    distinct.get(key).covers.push(entry.group);
  }
  return [...distinct.values()];
}
