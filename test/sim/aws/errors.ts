/** An error as the SDK would throw it. `fields` are the further members of a modelled error. */
export function awsError(name, message, httpStatus = 400, fields = {}) {
  return Object.assign(new Error(message), fields, {
    name,
    $fault: httpStatus < 500 ? 'client' : 'server',
    $metadata: { httpStatusCode: httpStatus },
  });
}

/** Also recorded, because code that carries on past errors would hide a gap in the simulation. */
export function notImplemented(aws, what) {
  aws.unimplemented.push(what);
  return awsError('NotImplemented', `The simulated AWS does not implement ${what}`);
}
