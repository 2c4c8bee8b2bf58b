#!/usr/bin/env node
import '../../../dsh.ts'
