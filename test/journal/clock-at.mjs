// Loaded before a program, this starts its clock at CLOCK_AT, from where it runs on as usual.
const { now } = Date
const offset = Number(process.env.CLOCK_AT) - now()
Date.now = () => now() + offset
